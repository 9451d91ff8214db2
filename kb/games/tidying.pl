% Background knowledge for TextWorld's tidying games: navigation, and carrying an item to its highest-scoring
% destination. The agent learns each item's destination, and supplies the policy's scores as promise/2.

here(Room) :- at('P', Room).
holding(X) :- in(X, 'I').
placed(X) :- rewarded(put(X, _)).
placed(X) :- rewarded(insert(X, _)).

% The room graph. An edge is known once the agent has traversed it in either direction.
opposite(north, south). opposite(south, north). opposite(east, west). opposite(west, east).
way(From, Exit, To) :- led(go(Exit), at('P', From), at('P', To)).
way(From, Exit, To) :- led(go(Back), at('P', To), at('P', From)), opposite(Back, Exit).
door(Door) :- offered(open(Door)), not saw(at(Door, _)).
unexplored(Room) :- offered(go(Exit), at('P', Room)), not way(Room, Exit, _).
unexplored(Room) :- offered(open(Door), at('P', Room)), door(Door), not tried(open(Door)).
route(Exit, To, 1) :- here(From), way(From, Exit, To).
route(Exit, To, N) :- route(Exit, Via, M), M < 8, way(Via, _, To), not here(To), N is M + 1.
towards(Room, Exit, N) :- route(Exit, Room, N), N is least(M, route(_, Room, M)).

% Subgoals: the destinations that have not been tried for a held item.
container(Y) :- saw(open(Y)), saw(at(Y, _)).
container(Y) :- saw(closed(Y)), saw(at(Y, _)).
aim(put(X, Y)) :- holding(X), not placed(X), offered(put(_, Y)), not tried(put(X, Y)).
aim(insert(X, Y)) :- holding(X), not placed(X), container(Y), not tried(insert(X, Y)).
prospect(X, Y, put(X, Y), P) :- promise(put(X, Y), Q), record(Y, Bonus, Factor), P is Bonus + Factor * (Q + 0.001).
prospect(X, Y, insert(X, Y), P) :- promise(insert(X, Y), Q), record(Y, Bonus, Factor), P is Bonus + Factor * (Q + 0.001).

% Items in one game often share a destination, so its rewards in this episode adjust its score.
right(Y) :- rewarded(put(_, Y)).
right(Y) :- rewarded(insert(_, Y)).
used(Y) :- tried(put(_, Y)).
used(Y) :- tried(insert(_, Y)).
record(Y, 0.08, 1) :- right(Y).
record(Y, 0, 0.4) :- used(Y), not right(Y).
record(Y, 0, 1) :- saw(at(Y, _)), not used(Y).

% A destination in another room is discounted by 0.7. A score below 0.2 is used only once every room is explored.
worth(X, Y, Action, W) :- prospect(X, Y, Action, P), at(Y, _), W is P.
worth(X, Y, Action, W) :- prospect(X, Y, Action, P), not at(Y, _), W is 0.7 * P.
top(X, W) :- holding(X), W is greatest(V, worth(X, _, _, V)).
plan(Y, Action, W) :- top(X, W), worth(X, Y, Action, W), W >= 0.2.
plan(Y, Action, W) :- top(X, W), worth(X, Y, Action, W), not unexplored(_).

advice(Action, S) :- plan(_, Action, W), admissible(Action), S is 0.5 + W.
advice(open(Y), S) :- plan(Y, _, W), closed(Y), S is 0.5 + W.
advice(take(X), 0.8) :- admissible(take(X)), not placed(X).
advice(take(X, Y), 0.8) :- admissible(take(X, Y)), not placed(X).
advice(open(Door), 0.45) :- admissible(open(Door)), door(Door).
advice(go(Exit), 0.4) :- admissible(go(Exit)), here(Room), not way(Room, Exit, _).
advice(go(Exit), S) :- unexplored(Room), towards(Room, Exit, N), S is 0.39 - N / 100.
advice(go(Exit), S) :- plan(Y, _, _), saw(at(Y, Room)), towards(Room, Exit, N), S is 0.3 - N / 100.

% Lowest priority: open the remaining closed containers, which may hold further items.
advice(open(Y), 0.2) :- closed(Y), not tried(open(Y)).
advice(go(Exit), 0.1) :- saw(closed(Y)), not tried(open(Y)), saw(at(Y, Room)), towards(Room, Exit, _).

% Mask every action, so that the policy affects the choice only through promise/2.
avoid(Action) :- admissible(Action).
