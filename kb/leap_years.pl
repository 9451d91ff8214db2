% Leap years. The background predicates are arithmetic and are evaluated top-down, so they apply to unseen years.

divisible_by_4(Year) :- Year mod 4 =:= 0.
divisible_by_100(Year) :- Year mod 100 =:= 0.
divisible_by_400(Year) :- Year mod 400 =:= 0.

pos(leap(1600)). pos(leap(1996)). pos(leap(2000)). pos(leap(2004)). pos(leap(2008)).
pos(leap(2012)). pos(leap(2016)). pos(leap(2020)). pos(leap(2024)). pos(leap(2028)).
pos(leap(2400)). pos(leap(2800)). pos(leap(3200)).

neg(leap(1700)). neg(leap(1800)). neg(leap(1900)). neg(leap(1950)). neg(leap(1975)).
neg(leap(1993)). neg(leap(1994)). neg(leap(1995)). neg(leap(1997)). neg(leap(1998)).
neg(leap(1999)). neg(leap(2001)). neg(leap(2002)). neg(leap(2003)). neg(leap(2005)).
neg(leap(2006)). neg(leap(2007)). neg(leap(2009)). neg(leap(2010)). neg(leap(2011)).
neg(leap(2013)). neg(leap(2014)). neg(leap(2015)). neg(leap(2017)). neg(leap(2018)).
neg(leap(2019)). neg(leap(2021)). neg(leap(2022)). neg(leap(2023)). neg(leap(2025)).
neg(leap(2026)). neg(leap(2027)). neg(leap(2029)). neg(leap(2050)). neg(leap(2100)).
neg(leap(2200)).
