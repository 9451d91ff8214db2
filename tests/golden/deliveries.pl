:- theory(1).
% The last line of this file counts its literals and clauses.
:- target(drive/1).
:- target(load/1).
:- target(unload/1).
:- decide(most_confident).

% covers 19 positives, 0 negatives
0.99 :: drive(X) :- address(Y, X), loaded(Y).

% covers 19 positives, 0 negatives
0.98 :: unload(_).

% covers 19 positives, 1 negative
0.97 :: load(X) :- address(X, Y), not at(X, Y).

% covers 8 positives, 2 negatives
0.96 :: drive(X) :- at(Y, X), not address(Y, X).

% drive/1: 2 rules covering 27 of 27 positives and 2 of 37 negatives (training accuracy 0.969).
% load/1: 1 rule covering 19 of 19 positives and 1 of 9 negatives (training accuracy 0.964).
% unload/1: 1 rule covering 19 of 19 positives and 0 of 19 negatives (training accuracy 1.000).
%   Of 65 steps, the positives were demonstrated, and the negatives are the best-ranked other actions, which may be as good. A rule covers a step if it ranks its action first.
% 10 literals in 4 clauses.
