:- theory(1).
% The last line of this file counts its literals and clauses.
:- target(flies/1).

% covers 18 positives, 0 negatives
flies(X) :- bird(X), not ab1(X).

% applies to 0 positives, 8 negatives
ab1(X) :- penguin(X), not ab2(X).

% applies to 4 positives, 0 negatives
ab2(X) :- carries(X, Y), has_engine(Y).

% flies/1: 1 rule covering 18 of 18 positives and 0 of 14 negatives (training accuracy 1.000).
%   Stopped: every example is classified correctly.
% 9 literals in 3 clauses.
