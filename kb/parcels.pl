% Numeric thresholds and quoted atoms. A letter has a low weight and a zone other than 'Overseas'.

weight(parcel1, 9.8). weight(parcel2, 7.1). weight(parcel3, 4.2). weight(parcel4, 2.35).
weight(parcel5, 18.0). weight(parcel6, 0.74). weight(parcel7, 0.12). weight(parcel8, 0.93).
weight(parcel9, 3.6). weight(parcel10, 2.9). weight(parcel11, 1.08). weight(parcel12, 5.75).
weight(parcel13, 1.27). weight(parcel14, 1.71). weight(parcel15, 1.44). weight(parcel16, 0.61).
weight(parcel17, 12.4). weight(parcel18, 0.35). weight(parcel19, 0.48). weight(parcel20, 1.86).

zone(parcel1, 'Overseas'). zone(parcel2, 'North Island'). zone(parcel3, 'Overseas').
zone(parcel4, 'North Island'). zone(parcel5, local). zone(parcel6, 'Overseas').
zone(parcel7, local). zone(parcel8, 'North Island'). zone(parcel9, local).
zone(parcel10, 'North Island'). zone(parcel11, local). zone(parcel12, 'North Island').
zone(parcel13, 'Overseas'). zone(parcel14, 'Overseas'). zone(parcel15, local).
zone(parcel16, 'North Island'). zone(parcel17, local). zone(parcel18, 'North Island').
zone(parcel19, local). zone(parcel20, 'North Island').

pos(letter(parcel7)). pos(letter(parcel8)). pos(letter(parcel11)).
pos(letter(parcel15)). pos(letter(parcel16)). pos(letter(parcel18)).
pos(letter(parcel19)). pos(letter(parcel20)).

neg(letter(parcel1)). neg(letter(parcel2)). neg(letter(parcel3)).
neg(letter(parcel4)). neg(letter(parcel5)). neg(letter(parcel6)).
neg(letter(parcel9)). neg(letter(parcel10)). neg(letter(parcel12)).
neg(letter(parcel13)). neg(letter(parcel14)). neg(letter(parcel17)).
