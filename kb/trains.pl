% Which trains go east? Every train has a car, so has_car/2 has zero gain and the search needs lookahead.

has_car(train1, car1). has_car(train1, car2). has_car(train2, car3). has_car(train2, car4).
has_car(train2, car5). has_car(train3, car6). has_car(train3, car7). has_car(train3, car8).
has_car(train4, car9). has_car(train4, car10). has_car(train4, car11). has_car(train5, car12).
has_car(train5, car13). has_car(train5, car14). has_car(train6, car15). has_car(train6, car16).
has_car(train7, car17). has_car(train7, car18). has_car(train8, car19). has_car(train8, car20).
has_car(train8, car21). has_car(train9, car22). has_car(train9, car23). has_car(train9, car24).
has_car(train10, car25). has_car(train10, car26). has_car(train10, car27). has_car(train11, car28).
has_car(train11, car29). has_car(train12, car30). has_car(train12, car31). has_car(train12, car32).
has_car(train13, car33). has_car(train13, car34). has_car(train13, car35). has_car(train14, car36).
has_car(train14, car37). has_car(train14, car38). has_car(train15, car39). has_car(train15, car40).
has_car(train16, car41). has_car(train16, car42).

closed(car2). closed(car3). closed(car4). closed(car7). closed(car8). closed(car9).
closed(car11). closed(car12). closed(car14). closed(car16). closed(car18). closed(car20).
closed(car21). closed(car22). closed(car23). closed(car24). closed(car26). closed(car29).
closed(car30). closed(car33). closed(car35). closed(car37). closed(car38). closed(car39).
closed(car42).

short(car3). short(car5). short(car6). short(car9). short(car11). short(car12).
short(car16). short(car18). short(car20). short(car21). short(car27). short(car28).
short(car29). short(car32). short(car34). short(car35). short(car36). short(car40).
short(car41).

load(car1, coal). load(car2, grain). load(car3, coal). load(car4, coal).
load(car5, grain). load(car6, coal). load(car7, grain). load(car8, grain).
load(car9, coal). load(car10, grain). load(car11, timber). load(car12, timber).
load(car13, grain). load(car14, grain). load(car15, grain). load(car16, timber).
load(car17, coal). load(car18, grain). load(car19, timber). load(car20, timber).
load(car21, timber). load(car22, grain). load(car23, grain). load(car24, coal).
load(car25, grain). load(car26, coal). load(car27, coal). load(car28, timber).
load(car29, grain). load(car30, coal). load(car31, coal). load(car32, grain).
load(car33, grain). load(car34, coal). load(car35, grain). load(car36, grain).
load(car37, timber). load(car38, timber). load(car39, grain). load(car40, coal).
load(car41, grain). load(car42, timber).

pos(eastbound(train1)). pos(eastbound(train3)). pos(eastbound(train5)).
pos(eastbound(train7)). pos(eastbound(train9)). pos(eastbound(train11)).
pos(eastbound(train13)). pos(eastbound(train15)).

neg(eastbound(train2)). neg(eastbound(train4)). neg(eastbound(train6)).
neg(eastbound(train8)). neg(eastbound(train10)). neg(eastbound(train12)).
neg(eastbound(train14)). neg(eastbound(train16)).
