/* Lets a "model" that wants to write an invalid document run under a schema. From the repository root:
 *
 *   go build -buildmode=c-shared -o /tmp/libtokenjig.so ./cmd/libtokenjig
 *   cc -I cmd/libtokenjig cmd/libtokenjig/example/example.c -L /tmp -ltokenjig -Wl,-rpath,/tmp -o /tmp/example
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tokenjig.h"

enum { WORDS = (50257 + 31) / 32 }; /* r50k_base has 50,257 ids */

static tokenjig_error error;

static void must(tokenjig_status status) {
	if (status != TOKENJIG_OK) {
		fprintf(stderr, "%s %s\n", error.message, error.details);
		exit(1);
	}
}

int main(void) {
	const char *schema = "{\"properties\": {\"stars\": {\"enum\": [3, 5]}}, \"required\": [\"stars\"], \"type\": \"object\"}";
	const char *wish = "{\"stars\":9}";
	tokenjig_engine engine;
	tokenjig_grammar grammar;
	tokenjig_matcher matcher;
	tokenjig_buffer wished, text, rest;
	uint32_t mask[WORDS];

	must(tokenjig_engine_open("r50k_base", NULL, &engine, &error));
	must(tokenjig_compile(schema, strlen(schema), "{\"whitespace\": \"compact\"}", &grammar, &error));
	must(tokenjig_matcher_new(engine, grammar, -1, NULL, 0, &matcher, &error));
	must(tokenjig_encode(engine, wish, strlen(wish), &wished, &error));

	const int32_t *tokens = (const int32_t *)wished.data;
	size_t taken = 0;
	for (; taken < wished.size / sizeof *tokens; taken++) {
		must(tokenjig_fill(matcher, mask, WORDS, &error));
		if (!(mask[tokens[taken] / 32] >> tokens[taken] % 32 & 1))
			break;
		must(tokenjig_accept(matcher, tokens[taken], &error));
	}
	must(tokenjig_decode(engine, tokens, taken, &text, &error));
	must(tokenjig_completion(matcher, &rest, &error));
	printf("%s%s\n", text.data, rest.data);

	tokenjig_free(wished.data);
	tokenjig_free(text.data);
	tokenjig_free(rest.data);
	must(tokenjig_release(matcher, &error));
	must(tokenjig_release(grammar, &error));
	must(tokenjig_release(engine, &error));
	return 0;
}
