% Two targets in one run. `grandfather` has only positives, so its negatives come from the closed-world assumption.

parent(ann, cal). parent(ann, dee). parent(bob, cal). parent(bob, dee).
parent(cal, fay). parent(cal, gus). parent(eve, fay). parent(eve, gus).
parent(dee, ivy). parent(dee, jon). parent(dee, kim). parent(hal, ivy).
parent(hal, jon). parent(hal, kim). parent(fay, lee). parent(max, lee).
parent(jon, ned). parent(jon, ola).

male(bob). male(cal). male(gus). male(hal). male(jon). male(max). male(lee). male(ned).
female(ann). female(dee). female(eve). female(fay). female(ivy). female(kim). female(ola).

pos(grandfather(bob, fay)). pos(grandfather(bob, gus)). pos(grandfather(bob, ivy)).
pos(grandfather(bob, jon)). pos(grandfather(bob, kim)). pos(grandfather(cal, lee)).
pos(grandfather(hal, ned)). pos(grandfather(hal, ola)).

pos(sister(dee, cal)). pos(sister(fay, gus)). pos(sister(ivy, jon)).
pos(sister(ivy, kim)). pos(sister(kim, ivy)). pos(sister(kim, jon)).
pos(sister(ola, ned)).

neg(sister(cal, dee)). neg(sister(gus, fay)). neg(sister(jon, ivy)).
neg(sister(jon, kim)). neg(sister(ned, ola)). neg(sister(dee, dee)).
neg(sister(ivy, ivy)). neg(sister(kim, kim)). neg(sister(fay, ivy)).
neg(sister(ann, cal)). neg(sister(eve, dee)). neg(sister(ivy, gus)).
neg(sister(ola, lee)). neg(sister(bob, ann)).
