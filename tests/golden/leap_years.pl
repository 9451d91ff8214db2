:- theory(1).
% The last line of this file counts its literals and clauses.
:- target(leap/1).

% covers 13 positives, 0 negatives
leap(X) :- divisible_by_4(X), not ab1(X).

% applies to 0 positives, 5 negatives
ab1(X) :- divisible_by_100(X), not divisible_by_400(X).

% leap/1: 1 rule covering 13 of 13 positives and 0 of 36 negatives (training accuracy 1.000).
%   Stopped: every example is classified correctly.
% 6 literals in 2 clauses.
