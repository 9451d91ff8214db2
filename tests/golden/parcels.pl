:- theory(1).
% The last line of this file counts its literals and clauses.
:- target(letter/1).

% covers 8 positives, 0 negatives
letter(Parcel) :- weight(Parcel, Weight), Weight =< 2, not zone(Parcel, 'Overseas').

% letter/1: 1 rule covering 8 of 8 positives and 0 of 12 negatives (training accuracy 1.000).
%   Stopped: every example is classified correctly.
% 4 literals in 1 clause.
