-- A taxonomy: WordNet's nouns, or any other given with --wordnet.

-- A class, and the lemma that names it.
CREATE TABLE synset (id INTEGER PRIMARY KEY, lemma TEXT NOT NULL);

-- The senses of a lemma, numbered from 1, most frequent first. Lemmas are lowercase, with `_` for a space.
CREATE TABLE sense (
    lemma TEXT NOT NULL,
    number INTEGER NOT NULL,
    synset INTEGER NOT NULL,
    PRIMARY KEY (lemma, number)
) WITHOUT ROWID;

-- `synset` is a subclass or an instance of `parent`.
CREATE TABLE hypernym (synset INTEGER NOT NULL, parent INTEGER NOT NULL, PRIMARY KEY (synset, parent)) WITHOUT ROWID;

-- Irregular plurals, such as mice. The table may be empty.
CREATE TABLE irregular (form TEXT NOT NULL, lemma TEXT NOT NULL, PRIMARY KEY (form, lemma)) WITHOUT ROWID;
