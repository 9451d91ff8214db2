flies(X) :- bird(X), not ab1(X).
ab1(X) :- penguin(X), not ab2(X).
ab2(X) :- carries(X, Y), has_engine(Y).

#defined bird/1.
#defined carries/2.
#defined has_engine/1.
#defined penguin/1.
bird(crow1).
bird(crow2).
bird(gloria).
bird(gull1).
bird(gull2).
bird(kowalski).
bird(lark1).
bird(lovelace).
bird(mumble).
bird(owl1).
bird(owl2).
bird(pingu).
bird(ramon).
bird(rico).
bird(robin1).
bird(robin2).
bird(rocket1).
bird(rocket2).
bird(rocket3).
bird(rocket4).
bird(skipper).
bird(swift1).
bird(swift2).
bird(tweety).
bird(wren1).
bird(wren2).
carries(dobbin, rotor3).
carries(felix, rotor4).
carries(pingu, sledge1).
carries(rex, jetpack3).
carries(rico, sledge2).
carries(rocket1, jetpack1).
carries(rocket2, jetpack2).
carries(rocket3, rotor1).
carries(rocket4, rotor2).
carries(skipper, kite1).
has_engine(jetpack1).
has_engine(jetpack2).
has_engine(jetpack3).
has_engine(rotor1).
has_engine(rotor2).
has_engine(rotor3).
has_engine(rotor4).
penguin(gloria).
penguin(kowalski).
penguin(lovelace).
penguin(mumble).
penguin(pingu).
penguin(ramon).
penguin(rico).
penguin(rocket1).
penguin(rocket2).
penguin(rocket3).
penguin(rocket4).
penguin(skipper).
#show flies/1.
