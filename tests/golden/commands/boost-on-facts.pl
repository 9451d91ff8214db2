:- theory(2).
% The last line of this file counts its literals and clauses.
:- target(eastbound/1).
:- decide(sum).

% covers 8 positives, 8 negatives
-1.04 :: eastbound(_).

% covers 8 positives, 0 negatives
2.08 :: eastbound(Train) :- has_car(Train, Car), load(Car, grain), closed(Car).

% eastbound/1: 2 rules covering 8 of 8 positives and 0 of 8 negatives (training accuracy 1.000).
%   Stopped: every example is classified correctly.
% 5 literals in 2 clauses.
