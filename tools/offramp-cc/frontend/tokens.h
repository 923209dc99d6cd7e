// Steps through preprocessed C or C++.
#pragma once

#include <stdbool.h>

// A word, a literal or one character of punctuation. The last token is empty.
struct token {
  const char *start, *end;
};

// The first token follows an empty one at the start of the text.
struct token next_token(struct token previous);
// The bracket that closes `token`, or `token` itself if it opens none.
struct token closing_bracket(struct token token);

bool token_is(struct token token, const char *text);
// `words` are separated by spaces.
bool token_is_any(struct token token, const char *words);
bool token_is_one_of(struct token token, const char *characters);
bool is_word_character(char c);

// clang's preprocessor prints a raw string with its line ends, but counts it as one line, and then
// adds blank lines to make up for that. Returns the text with the line numbers that it should have.
const char *without_raw_strings(const char *text);
