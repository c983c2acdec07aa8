// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include "array.h"
#include "tally.h"

static struct tally_entry *tally__find(const struct tally *tally, long key)
{
	long index;

	return tally->nr && hashmap__find(&tally->indexes, key, &index) ? &tally->entries[index] :
	       NULL;
}

static struct tally_entry *tally__append(struct tally *tally, long key)
{
	if (!tally->nr)
		id_map__init(&tally->indexes);
	if (array__reach(tally->entries, tally->capacity, tally->nr) ||
	    hashmap__add(&tally->indexes, key, tally->nr))
		return NULL;
	return &tally->entries[tally->nr++];
}

void tally__add(struct tally *tally, long key, u64 length_ns, u64 end_ns)
{
	struct tally_entry *entry = tally__find(tally, key) ?: tally__append(tally, key);

	if (!entry) {
		tally->err = -ENOMEM;
		return;
	}
	entry->key = key;
	entry->sum_ns += length_ns;
	entry->count++;
	entry->last_ns = max(entry->last_ns, end_ns);
}

struct tally_entry tally__get(const struct tally *tally, long key)
{
	const struct tally_entry *entry = tally__find(tally, key);

	return entry ? *entry : (struct tally_entry){};
}

/* Keys may be addresses, so time breaks a tie. */
static int tally_entry__compare(const void *left, const void *right)
{
	const struct tally_entry *a = left, *b = right;

	if (a->sum_ns != b->sum_ns)
		return a->sum_ns > b->sum_ns ? -1 : 1;
	return (a->last_ns > b->last_ns) - (a->last_ns < b->last_ns);
}

void tally__sort(struct tally *tally)
{
	if (tally->nr)
		qsort(tally->entries, tally->nr, sizeof(*tally->entries), tally_entry__compare);
}

int tally__exit(struct tally *tally)
{
	hashmap__clear(&tally->indexes);
	free(tally->entries);
	return tally->err;
}
