:- theory(1).
% The last line of this file counts its literals and clauses.
:- target(insert/2).
:- decide(most_confident).
:- taxonomy(wordnet).

% covers 4 positives, 0 negatives
0.85 :: insert(X, bin) :- modifier(X, rotten).

% covers 7 positives, 0 negatives
0.85 :: insert(X, fridge) :- is_a(X, edible_fruit), not ab1(X).

% covers 1 positive, 0 negatives
0.59 :: insert(X, fridge) :- head_noun(X, milk).

% covers 3 positives, 0 negatives
0.81 :: insert(X, 'laundry basket') :- modifier(X, dirty).

% covers 4 positives, 0 negatives
0.75 :: insert(X, 'shoe rack') :- is_a(X, 'footwear.n.02').

% covers 6 positives, 0 negatives
0.82 :: insert(X, wardrobe) :- is_a(X, garment), not ab2(X).

% applies to 0 positives, 3 negatives
ab1(X) :- modifier(X, rotten).

% applies to 0 positives, 2 negatives
ab2(X) :- modifier(X, dirty).

% insert/2: 6 rules covering 25 of 25 positives and 0 of 30 negatives (training accuracy 1.000).
%   Where no rule fires, `ilp act` ranks by distance in the taxonomy to the rules' classes.
%   Stopped: every example is classified correctly.
% 18 literals in 8 clauses.
