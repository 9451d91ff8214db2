% Library predicates. A program's definition of the same predicate replaces the one here.

succ(X, Y) :- plus(X, 1, Y), integer(X), X >= 0.
dif(X, Y) :- X \== Y.

member(X, [X | _]).
member(X, [_ | Xs]) :- member(X, Xs).

memberchk(X, [Y | _]) :- X == Y.
memberchk(X, [_ | Xs]) :- memberchk(X, Xs).

append([], Ys, Ys).
append([X | Xs], Ys, [X | Zs]) :- append(Xs, Ys, Zs).

select(X, [X | Xs], Xs).
select(X, [Y | Xs], [Y | Ys]) :- select(X, Xs, Ys).

length([], 0).
length([_ | Xs], N) :- length(Xs, M), N is M + 1.

last([X], X).
last([_ | Xs], X) :- last(Xs, X).

nth0(0, [X | _], X).
nth0(N, [_ | Xs], X) :- nth0(M, Xs, X), N is M + 1.

nth1(1, [X | _], X).
nth1(N, [_ | Xs], X) :- nth1(M, Xs, X), N is M + 1.

sum_list([], 0).
sum_list([X | Xs], Sum) :- sum_list(Xs, Rest), Sum is Rest + X.

reverse(Xs, Ys) :- '$reverse'(Xs, [], Ys).

'$reverse'([], Ys, Ys).
'$reverse'([X | Xs], Reversed, Ys) :- '$reverse'(Xs, [X | Reversed], Ys).

is_list([]).
is_list([_ | Xs]) :- is_list(Xs).
