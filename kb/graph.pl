% Reachability in a graph with a cycle. The theory is recursive.

edge(a, b). edge(b, c). edge(c, a). edge(c, d). edge(d, e). edge(e, f).
edge(f, g). edge(h, e). edge(i, h). edge(j, k).

pos(reaches(a, b)). pos(reaches(a, a)). pos(reaches(a, d)).
pos(reaches(a, g)). pos(reaches(b, a)). pos(reaches(b, e)).
pos(reaches(b, f)). pos(reaches(c, d)). pos(reaches(c, b)).
pos(reaches(c, g)). pos(reaches(d, f)). pos(reaches(d, g)).
pos(reaches(e, f)). pos(reaches(h, g)). pos(reaches(i, e)).
pos(reaches(i, g)). pos(reaches(j, k)).

neg(reaches(d, a)). neg(reaches(d, c)). neg(reaches(e, d)).
neg(reaches(e, h)). neg(reaches(f, e)). neg(reaches(g, a)).
neg(reaches(g, f)). neg(reaches(h, a)). neg(reaches(h, d)).
neg(reaches(a, h)). neg(reaches(b, i)). neg(reaches(a, k)).
neg(reaches(j, a)). neg(reaches(k, j)). neg(reaches(d, d)).
neg(reaches(i, c)). neg(reaches(c, j)).
