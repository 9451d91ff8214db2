% Load this file after the background, and query ground atoms only.
:- encoding(utf8).
:- style_check(-singleton).
% A predicate that the background does not define is false.
:- forall((lists:member(Name/Arity, [bird/1, carries/2, has_engine/1, penguin/1]), \+ (functor(Goal, Name, Arity), predicate_property(Goal, defined))), dynamic(Name/Arity)).

flies(X) :- bird(X), \+ ab1(X).

ab1(X) :- penguin(X), \+ ab2(X).

ab2(X) :- carries(X, Y), has_engine(Y).
