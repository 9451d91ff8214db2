:- theory(1).
% The last line of this file counts its literals and clauses.
:- target(reaches/2).

% covers 4 positives, 0 negatives
reaches(X, Y) :- edge(X, Y).

% covers 15 positives, 0 negatives
reaches(X, Y) :- edge(X, Z), reaches(Z, Y).

% reaches/2: 2 rules covering 17 of 17 positives and 0 of 17 negatives (training accuracy 1.000).
%   Stopped: every example is classified correctly.
% 5 literals in 2 clauses.
