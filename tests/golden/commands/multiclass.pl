:- theory(2).
% The last line of this file counts its literals and clauses.
:- target(orders.channel).
:- classes([web, phone, store]).
:- default(web, 0.5).
:- key([orders.order_id]).
:- type(key, [orders.order_id]).
:- type(text, [orders.channel]).
:- decide(most_confident).

% orders.channel: 0 rules, correct on 119 of 240 rows (training accuracy 0.496, balanced 0.333).
%   Rows dated after orders.placed are hidden, as are the labels of other rows. `--as-of none` shows them.
%   No rule passed the significance test; the theory predicts the majority class.
% 0 literals in 0 clauses.
