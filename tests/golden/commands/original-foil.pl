:- theory(1).
% The last line of this file counts its literals and clauses.
:- target(eastbound/1).

% eastbound/1: 0 rules covering 0 of 8 positives and 0 of 8 negatives (training accuracy 0.500).
%   Stopped: no further rule or literal that was found meets the method's criterion.
%   Missed positive eastbound(train1): no rule that covers it was selected.
%   Missed positive eastbound(train11): no rule that covers it was selected.
%   Missed positive eastbound(train13): no rule that covers it was selected.
%   Missed positive eastbound(train15): no rule that covers it was selected.
%   Missed positive eastbound(train3): no rule that covers it was selected.
%   Missed positive eastbound(train5): no rule that covers it was selected.
%   Missed positive eastbound(train7): no rule that covers it was selected.
%   Missed positive eastbound(train9): no rule that covers it was selected.
% 0 literals in 0 clauses.
