//! Parses a name such as `'dirty polo shirts'` into its head noun, modifiers and senses.
//!
//! The head noun ends the words before the first preposition. Word senses are not disambiguated: a
//! name has every sense of its head noun.

use itertools::Itertools;
use rayon::prelude::*;

use super::database::{Lexicon, Synset, normalize_lemma};
use crate::diagnostics::Result;
use crate::store::Name;

/// The suffix of a regular plural, and the suffix of its singular.
const PLURAL_SUFFIXES: [(&str, &str); 9] = [
    ("s", ""),
    ("ses", "s"),
    ("xes", "x"),
    ("zes", "z"),
    ("ches", "ch"),
    ("shes", "sh"),
    ("oes", "o"),
    ("men", "man"),
    ("ies", "y"),
];

const WORD_SEPARATORS: [char; 2] = ['_', '-'];

/// WordNet writes a compound with either separator or with none (morphy(7WN)). Only a hyphen is removed, since a
/// "red coat" is no redcoat.
const SEPARATOR_VARIANTS: [(char, &str); 3] = [('-', "_"), ('_', "-"), ('-', "")];

const PREPOSITIONS: [&str; 6] = ["of", "for", "with", "in", "on", "from"];

/// The number of words in the longest lemma of WordNet.
const MAX_LEMMA_WORDS: usize = 9;

/// Minimum number of names per parallel task. With fewer, opening the task's connection costs more
/// than it saves.
const MIN_NAMES_PER_TASK: usize = 1000;

#[derive(Debug, Default)]
pub struct NounPhrase {
    /// The head noun in the singular, or the unchanged word if the taxonomy does not have it.
    pub head: String,
    /// The words other than prepositions and the last word of the head noun.
    pub modifiers: Vec<String>,
    /// Every sense of every base form of the head noun.
    pub senses: Vec<Synset>,
}

pub struct ResolvedName {
    pub phrase: NounPhrase,
    /// The entries of the `Ancestors` map of the senses. A vector takes less memory than the map.
    pub ancestors: Vec<(Synset, usize)>,
}

struct Noun {
    singular: String,
    senses: Vec<Synset>,
}

impl Lexicon {
    /// Resolves `names` in parallel, and returns the results in the same order.
    pub fn resolve_names(
        &self,
        names: &[&Name],
    ) -> Result<impl Iterator<Item = ResolvedName> + use<>> {
        // An agent resolves one or two names per step, possibly outside any thread pool.
        let chunks = if names.len() <= MIN_NAMES_PER_TASK {
            vec![self.resolve_chunk(names)?]
        } else {
            let chunk_size = names.len().div_ceil(rayon::current_num_threads());
            names
                .par_chunks(chunk_size.max(MIN_NAMES_PER_TASK))
                .enumerate()
                .map(|(chunk_index, chunk)| match chunk_index {
                    0 => self.resolve_chunk(chunk),
                    _ => Lexicon::open(self.taxonomy())?.resolve_chunk(chunk),
                })
                .collect::<Result<_>>()?
        };
        Ok(chunks.into_iter().flatten())
    }

    fn resolve_chunk(&self, names: &[&Name]) -> Result<Vec<ResolvedName>> {
        let mut resolved_names = Vec::with_capacity(names.len());
        for name in names {
            let phrase = self.parse_noun_phrase(name)?;
            let ancestors = self.find_ancestors(&phrase.senses)?;
            resolved_names.push(ResolvedName {
                phrase,
                ancestors: ancestors.into_iter().collect(),
            });
        }
        Ok(resolved_names)
    }

    pub fn parse_noun_phrase(&self, name: &str) -> Result<NounPhrase> {
        let words = split_words(name);
        let Some(last_word) = words.last() else {
            return Ok(NounPhrase::default());
        };
        let head_end = (1..words.len())
            .find(|&index| is_preposition(&words[index]))
            .unwrap_or(words.len());
        let head_index = head_end - 1;

        let mut phrase = NounPhrase {
            head: words[head_index].clone(),
            ..NounPhrase::default()
        };
        for candidate in generate_head_candidates(name, &words, head_end) {
            if let Some(noun) = self.find_noun(&candidate)? {
                phrase.head = noun.singular;
                phrase.senses = noun.senses;
                break;
            }
        }
        // "Bottle of milk" also has the senses of "milk", unless the entire phrase is a lemma.
        if words.get(head_end).is_some_and(|word| word == "of")
            && !phrase.head.split(WORD_SEPARATORS).contains("of")
            && let Some(complement) = self.find_noun(last_word)?
        {
            phrase.senses.extend(complement.senses);
        }
        for (index, word) in words.iter().enumerate() {
            if index != head_index && !is_preposition(word) {
                phrase.modifiers.push(word.clone());
            }
        }
        Ok(phrase)
    }

    /// Tries the spellings of a compound in turn, and takes the first that is a noun.
    fn find_noun(&self, form: &str) -> Result<Option<Noun>> {
        let mut base_forms = self.find_irregular_singulars(form)?;
        if let Some(separator_index) = form.rfind(WORD_SEPARATORS) {
            let (qualifier, last_word) = form.split_at(separator_index + 1);
            for singular in self.find_irregular_singulars(last_word)? {
                base_forms.push(format!("{qualifier}{singular}"));
            }
        }
        // A two-letter singular counts only as a last resort: "tvs" is a plural, but "gas" is not that of "Ga".
        let (singulars, short_singulars): (Vec<_>, Vec<_>) =
            generate_regular_singulars(form).partition(|singular| singular.len() > 2);
        base_forms.extend(singulars);
        base_forms.push(form.to_string());
        if let Some(noun) = self.merge_senses(base_forms.iter().cloned())? {
            return Ok(Some(noun));
        }
        for (separator, replacement) in SEPARATOR_VARIANTS {
            let variants = base_forms
                .iter()
                .map(|base| base.replace(separator, replacement));
            if let Some(noun) =
                self.merge_senses(variants.filter(|variant| !base_forms.contains(variant)))?
            {
                return Ok(Some(noun));
            }
        }
        self.merge_senses(short_singulars)
    }

    /// The first of `base_forms` that is a lemma is the singular, and all contribute their senses.
    fn merge_senses(&self, base_forms: impl IntoIterator<Item = String>) -> Result<Option<Noun>> {
        let mut noun: Option<Noun> = None;
        for singular in base_forms {
            let senses = self.find_senses(&singular)?;
            match &mut noun {
                Some(noun) => noun.senses.extend(senses),
                None if senses.is_empty() => {}
                None => noun = Some(Noun { singular, senses }),
            }
        }
        Ok(noun)
    }
}

fn is_preposition(word: &str) -> bool {
    PREPOSITIONS.contains(&word)
}

/// The possible head nouns, longest first: the entire name, each suffix of `words[..head_end]`, and
/// the part of the head word after its last hyphen.
fn generate_head_candidates(
    name: &str,
    words: &[String],
    head_end: usize,
) -> impl Iterator<Item = String> {
    let suffixes = (head_end.saturating_sub(MAX_LEMMA_WORDS)..head_end)
        .map(move |start| words[start..head_end].join("_"));
    let after_hyphen = words[head_end - 1].rsplit('-').next().map(str::to_string);
    [normalize_lemma(name), words.join("_")]
        .into_iter()
        .chain(suffixes)
        .chain(after_hyphen)
        .dedup()
}

/// The results of every applicable rule in [`PLURAL_SUFFIXES`], which need not be words.
fn generate_regular_singulars(form: &str) -> impl Iterator<Item = String> {
    PLURAL_SUFFIXES
        .iter()
        .filter_map(move |(plural, singular)| {
            Some(format!("{}{singular}", form.strip_suffix(plural)?))
        })
        // "Boss" is not the plural of "Bos", nor "as" of "a".
        .filter(move |singular| singular.len() > 1 && !form.ends_with("ss"))
}

/// Splits `rotten_apple`, `'Rotten apple'` or `rottenApple2` into lowercase words, and trims the
/// characters that are not letters from each.
fn split_words(name: &str) -> Vec<String> {
    let mut lowercase = String::with_capacity(name.len());
    let mut previous = ' ';
    for character in name.chars() {
        if previous.is_lowercase() && character.is_uppercase() {
            lowercase.push(' ');
        }
        lowercase.extend(character.to_lowercase());
        previous = character;
    }
    lowercase
        .split(|character: char| character.is_whitespace() || character == '_')
        .map(|word| word.trim_matches(|character: char| !character.is_alphabetic()))
        .filter(|word| !word.is_empty())
        .map(str::to_string)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logic::Taxonomy;

    #[test]
    fn words_are_split_in_every_naming_convention() {
        for name in [
            "rotten_apple",
            "Rotten  apple",
            "rottenApple2",
            "rotten_apple_2",
        ] {
            assert_eq!(split_words(name), ["rotten", "apple"]);
        }
    }

    #[test]
    fn regular_singulars_exclude_short_stems_and_double_s() {
        assert_eq!(
            generate_regular_singulars("boxes").collect_vec(),
            ["boxe", "box"]
        );
        assert_eq!(generate_regular_singulars("as").count(), 0);
        assert_eq!(generate_regular_singulars("boss").count(), 0);
    }

    #[test]
    fn a_compound_is_found_with_any_separator_and_in_the_plural() -> Result<()> {
        let lexicon = Lexicon::open(&Taxonomy::WordNet)?;
        let cases = [
            ("old washing-machines", "washing_machine"),
            ("mother in law", "mother-in-law"),
            ("yo_yos", "yo-yo"),
            ("tooth-brush", "toothbrush"),
            ("field-mice", "field_mouse"),
            ("red coat", "coat"),
            ("pcs", "pc"),
            ("gas", "gas"),
        ];
        for (name, expected) in cases {
            assert_eq!(lexicon.parse_noun_phrase(name)?.head, expected);
        }
        Ok(())
    }

    #[test]
    fn head_is_longest_lemma_before_preposition() -> Result<()> {
        let lexicon = Lexicon::open(&Taxonomy::WordNet)?;
        let phrase = lexicon.parse_noun_phrase("dirty polo shirts with holes")?;
        assert_eq!(phrase.head, "polo_shirt");
        assert_eq!(phrase.modifiers, ["dirty", "polo", "holes"]);
        Ok(())
    }
}
