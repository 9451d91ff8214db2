% Birds fly. Penguins do not, unless they carry something with an engine.
% The expected theory is a default rule with two levels of exceptions.

bird(tweety). bird(robin1). bird(robin2). bird(wren1). bird(wren2). bird(gull1).
bird(gull2). bird(owl1). bird(owl2). bird(lark1). bird(crow1). bird(crow2).
bird(swift1). bird(swift2). bird(pingu). bird(skipper). bird(rico). bird(kowalski).
bird(mumble). bird(gloria). bird(ramon). bird(lovelace). bird(rocket1). bird(rocket2).
bird(rocket3). bird(rocket4).

penguin(pingu). penguin(skipper). penguin(rico). penguin(kowalski). penguin(mumble). penguin(gloria).
penguin(ramon). penguin(lovelace). penguin(rocket1). penguin(rocket2). penguin(rocket3). penguin(rocket4).

mammal(felix). mammal(rex). mammal(dobbin). mammal(dolly).
swims(nemo). swims(kermit). swims(gull1). swims(gull2). swims(pingu). swims(skipper).
swims(rico). swims(kowalski). swims(mumble). swims(gloria). swims(rocket1). swims(rocket2).
swims(rocket3).

carries(rocket1, jetpack1). carries(rocket2, jetpack2). carries(rocket3, rotor1).
carries(rocket4, rotor2). carries(pingu, sledge1). carries(skipper, kite1).
carries(rico, sledge2). carries(rex, jetpack3). carries(dobbin, rotor3).
carries(felix, rotor4).
has_engine(jetpack1). has_engine(jetpack2). has_engine(jetpack3). has_engine(rotor1).
has_engine(rotor2). has_engine(rotor3). has_engine(rotor4).

pos(flies(tweety)). pos(flies(robin1)). pos(flies(robin2)). pos(flies(wren1)).
pos(flies(wren2)). pos(flies(gull1)). pos(flies(gull2)). pos(flies(owl1)).
pos(flies(owl2)). pos(flies(lark1)). pos(flies(crow1)). pos(flies(crow2)).
pos(flies(swift1)). pos(flies(swift2)). pos(flies(rocket1)). pos(flies(rocket2)).
pos(flies(rocket3)). pos(flies(rocket4)).

neg(flies(pingu)). neg(flies(skipper)). neg(flies(rico)). neg(flies(kowalski)).
neg(flies(mumble)). neg(flies(gloria)). neg(flies(ramon)). neg(flies(lovelace)).
neg(flies(felix)). neg(flies(rex)). neg(flies(nemo)). neg(flies(kermit)).
neg(flies(dobbin)). neg(flies(dolly)).
