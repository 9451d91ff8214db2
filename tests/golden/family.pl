:- theory(1).
% The last line of this file counts its literals and clauses.
:- target(grandfather/2).
:- target(sister/2).

% covers 8 positives, 0 negatives
grandfather(X, Y) :- male(X), parent(X, Z), parent(Z, Y).

% covers 7 positives, 0 negatives
sister(X, Y) :- female(X), parent(Z, X), parent(Z, Y), X \= Y.

% grandfather/2: 1 rule covering 8 of 8 positives and 0 of 217 negatives (training accuracy 1.000).
%   There are no negative examples. A closed world is assumed, so the 217 other atoms over constants of the same types count as negative.
%   Stopped: every example is classified correctly.
% sister/2: 1 rule covering 7 of 7 positives and 0 of 14 negatives (training accuracy 1.000).
%   Stopped: every example is classified correctly.
% 9 literals in 2 clauses.
