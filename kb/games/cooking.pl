% Background knowledge for TextWorld's cooking games: read the recipe first, track its remaining steps, and mask the
% irrelevant actions. The agent learns what to take, how to cut and cook it, and when to serve.

advice(examine(cookbook), 1) :- admissible(examine(cookbook)), not tried(examine(cookbook)).

done(X, sliced) :- sliced(X).
done(X, diced) :- diced(X).
done(X, chopped) :- chopped(X).
done(X, fried) :- fried(X).
done(X, roasted) :- roasted(X).
done(X, grilled) :- grilled(X).
to_be(X, How) :- recipe(X, How), not done(X, How).
unfinished :- to_be(_, _).

avoid(look).
avoid(inventory).
avoid(examine(X)) :- admissible(examine(X)).
avoid(close(X)) :- admissible(close(X)).
avoid(drop(X)) :- admissible(drop(X)).
avoid(put(X, Y)) :- admissible(put(X, Y)).
avoid(insert(X, Y)) :- admissible(insert(X, Y)).
