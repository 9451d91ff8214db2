:- theory(3).
% The last line of this file counts its literals and clauses.
:- target(insert/2).
:- target(open/1).
:- target(take/1).
:- decide(most_confident).
:- repeats(avoid).
:- taxonomy(wordnet).

% covers 6 positives, 0 negatives
0.83 :: insert(X, fridge) :- is_a(X, edible_fruit), holds(open(fridge)).

% covers 6 positives, 0 negatives
0.78 :: insert(X, toolbox) :- is_a(X, 'tool.n.01'), holds(open(toolbox)).

% covers 12 positives, 0 negatives
0.83 :: open(_).

% covers 12 positives, 0 negatives
0.83 :: take(_).

% insert/2: 2 rules covering 12 of 12 positives and 0 of 36 negatives (training accuracy 1.000).
% open/1: 1 rule covering 12 of 12 positives and 0 of 0 negatives (training accuracy 1.000).
% take/1: 1 rule covering 12 of 12 positives and 0 of 0 negatives (training accuracy 1.000).
%   Of 72 steps, the positives were rewarded or led to a reward. Repeats of those are left out.
% 8 literals in 4 clauses.
