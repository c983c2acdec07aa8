// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <subcmd/parse-options.h>
#include "auxtrace.h"
#include "data.h"
#include "debug.h"
#include "evlist.h"
#include "evsel.h"
#include "mmap.h"
#include "mmap-output.h"
#include "session.h"
#include "timehist/units.h"

/* Below this, making pages ready takes so many system calls that tracing them feeds back. */
#define WINDOW_MIN_BYTES		(256 << 10)
#define WINDOW_MAX_BYTES		(1 << 30)
/* By default the window can hold four rings, within these bounds. */
#define WINDOW_DEFAULT_MIN_BYTES	(16 << 20)
#define WINDOW_DEFAULT_MAX_BYTES	(64 << 20)
/*
 * Writeback that follows a recheck makes all its pages fault, so it should be
 * short. But it is a system call, and must cover more than other events record of it.
 */
#define RECHECK_SAMPLES			8
#define RECHECK_MIN_BYTES		(16 << 10)

static int mmap_output__set_size(struct mmap_output *output, const char *what, const char *text)
{
	u64 size_bytes;
	int err = units__read_size(what, text, &size_bytes);

	if (err)
		return err;
	if (!size_bytes || size_bytes > WINDOW_MAX_BYTES) {
		pr_err("%s: the size must be above 0 and at most 1G, not '%s'\n", what, text);
		return -ERANGE;
	}
	output->window.size_bytes = max_t(u64, size_bytes, WINDOW_MIN_BYTES);
	return 0;
}

int mmap_output__parse_option(const struct option *opt, const char *text, int unset)
{
	struct mmap_output *output = opt->value;

	output->enabled = !unset;
	output->optional = false;
	return text ? mmap_output__set_size(output, "--mmap-output", text) : 0;
}

static bool is_one_of(const char *value, const char * const *words)
{
	while (*words && strcasecmp(value, *words))
		words++;
	return *words;
}

int mmap_output__config(struct mmap_output *output, const char *var, const char *value)
{
	/* Not perf_config_bool(), to which a size is true and a misspelling is too. */
	static const char * const yes[] = { "true", "yes", "on", "1", NULL };
	static const char * const no[] = { "false", "no", "off", "0", "", NULL };

	output->optional = true;
	output->enabled = !value || !is_one_of(value, no);
	if (!value || !output->enabled || is_one_of(value, yes))
		return 0;
	return mmap_output__set_size(output, var, value);
}

static int mmap_output__refuse(struct mmap_output *output, const char *reason)
{
	output->enabled = false;
	if (output->optional) {
		pr_warning("WARNING: record.mmap-output is ignored: %s.\n", reason);
		return 0;
	}
	pr_err("Cannot use --mmap-output: %s.\n", reason);
	return -EINVAL;
}

/* Before the output is opened, which renames the previous recording. */
int mmap_output__check(struct mmap_output *output, const struct perf_data *data, bool aio)
{
	struct stat st;

	if (!output->enabled)
		return 0;
	if (aio)
		return mmap_output__refuse(output, "--aio is another way to write the output");
	if (data->path ? !strcmp(data->path, "-") :
			 !fstat(STDOUT_FILENO, &st) && S_ISFIFO(st.st_mode))
		return mmap_output__refuse(output,
			"the output is a pipe, which cannot be mapped; name a file with -o");
	if (data->path && !stat(data->path, &st) && !S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode))
		return mmap_output__refuse(output,
			"the output is not a regular file, so it cannot be mapped");
	return 0;
}

static const char *explain(int err)
{
	switch (-err) {
	case MMAP_FILE_TRUNCATED:
		return "the file was truncated during the recording";
	case EFBIG:
		return "File too large (see 'ulimit -f')";
	default:
		return strerror(-err);
	}
}

static void mmap_output__fail(void *arg, const char *path, int err)
{
	struct mmap_output *output = arg;

	if (!__sync_bool_compare_and_swap(&output->error, 0, err))
		return;
	pr_err("Cannot write %s: %s. The recording ends here.\n", path, explain(err));
	output->interrupt();
}

/* Writes the header and the features now known, as if there were no records. */
static int mmap_output__write_description(struct mmap_output *output, int fd)
{
	/* These are not known until the end, or are slow to gather and rarely read. */
	static const int omitted[] = {
		HEADER_BUILD_ID, HEADER_SAMPLE_TIME, HEADER_BPF_PROG_INFO, HEADER_BPF_BTF,
		HEADER_CACHE, HEADER_MEM_TOPOLOGY,
	};
	struct perf_session *session = output->session;
	struct perf_header *header = &session->header;
	DECLARE_BITMAP(features, HEADER_FEAT_BITS);
	int err;

	memcpy(features, header->adds_features, sizeof(features));
	for (size_t i = 0; i < ARRAY_SIZE(omitted); i++)
		perf_header__clear_feat(header, omitted[i]);
	err = perf_session__write_header(session, session->evlist, fd, /*at_exit=*/true);
	memcpy(output->described, header->adds_features, sizeof(output->described));
	memcpy(header->adds_features, features, sizeof(header->adds_features));
	return err ? -errno : 0;
}

static int mmap_output__describe(struct mmap_output *output)
{
	int fd = memfd_create("perf-description", MFD_CLOEXEC);
	int err = fd < 0 ? -errno : mmap_output__write_description(output, fd);

	if (!err) {
		output->description_bytes = lseek(fd, 0, SEEK_END);
		output->description = malloc(output->description_bytes);
		if (!output->description ||
		    preadn(fd, output->description, output->description_bytes, 0) < 0)
			err = -errno;
	}
	if (fd >= 0)
		close(fd);
	return err;
}

/* Some kernels, 6.12 for one, map a ring page by page as it is first read. */
static void touch_rings(const struct evlist *evlist)
{
	for (int i = 0; evlist->mmap && i < evlist->core.nr_mmaps; i++) {
		const char *base = evlist->mmap[i].core.base;

		for (size_t at = 0; base && at < evlist->core.mmap_len; at += page_size)
			READ_ONCE(base[at]);
	}
}

static int mmap_output__suit_events(struct mmap_output *output, struct target *target)
{
	struct fault_feedback feedback = mmap_output__fault_feedback(output->session->evlist,
								     target);
	char reason[512];

	if (feedback.bytes_per_fault >= page_size && !mmap_window__can_populate()) {
		scnprintf(reason, sizeof(reason),
			  "this kernel lacks MADV_POPULATE_WRITE (Linux 5.14), so each %u-byte page written is a page fault,\n"
			  "for which '%s' would write about %" PRIu64 " bytes more, without end.\n"
			  "Use a longer period (-c), a frequency (-F) or smaller stack copies, or do not trace perf itself",
			  page_size, evsel__name(feedback.evsel), feedback.bytes_per_fault);
		return mmap_output__refuse(output, reason);
	}
	if (feedback.bytes_per_fault) {
		u64 bytes = max_t(u64, RECHECK_SAMPLES * feedback.sample_bytes, RECHECK_MIN_BYTES);

		output->window.recheck_bytes = roundup(bytes, page_size);
		touch_rings(output->session->evlist);
	}
	return 0;
}

static int mmap_output__suit_file(struct mmap_output *output)
{
	const struct perf_data_file *file = &output->session->data->file;
	int err = mmap_window__probe(file->fd);
	char reason[PATH_MAX + 128];

	if (!err)
		return 0;
	scnprintf(reason, sizeof(reason),
		  "the file system of %s has no shared writable mappings (%s)", file->path,
		  strerror(-err));
	return mmap_output__refuse(output, reason);
}

/* Unlike SIG_IGN, a handler is not passed on to the programs that perf runs. */
static void ignore_signal(int sig __maybe_unused)
{
}

int mmap_output__start(struct mmap_output *output, struct perf_session *session,
		       struct target *target, int realtime_prio)
{
	u64 ring_bytes = session->evlist->core.mmap_len - page_size;
	int err = 0;

	output->session = session;
	if (output->enabled)
		err = mmap_output__suit_file(output);
	if (output->enabled)
		err = mmap_output__suit_events(output, target);
	if (!output->enabled)
		return err;

	output->window.realtime_prio = realtime_prio;
	output->window.burst_bytes = ring_bytes;
	if (!output->window.size_bytes) {
		u64 bytes = max_t(u64, 4 * ring_bytes, WINDOW_DEFAULT_MIN_BYTES);

		output->window.size_bytes = min_t(u64, bytes, WINDOW_DEFAULT_MAX_BYTES);
	}
	signal(SIGXFSZ, ignore_signal);

	err = mmap_output__describe(output);
	if (err) {
		mmap_output__fail(output, session->data->file.path, err);
		return err;
	}
	return mmap_output__open(output);
}

static int mmap_output__open_file(struct mmap_output *output, struct perf_data_file *file)
{
	struct mmap_file_options options = {
		.window	= output->window,
		.failed	= mmap_output__fail,
		.arg	= output,
	};
	int err;

	if (file == &output->session->data->file) {
		options.description = output->description;
		options.description_bytes = output->description_bytes;
		/* With --threads it gets only what perf synthesizes. */
		if (output->session->data->dir.nr)
			options.window.size_bytes = WINDOW_MIN_BYTES;
	}
	err = mmap_file__open(file, &options);
	if (err)
		mmap_output__fail(output, file->path, err);
	return err;
}

int mmap_output__open(struct mmap_output *output)
{
	/* Held until the file is closed, to tell readers that the recorder is alive. */
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	struct perf_session *session = output->session;
	struct perf_data *data = session->data;
	int err;

	if (!output->enabled)
		return 0;

	fcntl(data->file.fd, F_SETLK, &lock);
	if (perf_session__write_header(session, session->evlist, data->file.fd,
				       /*at_exit=*/false)) {
		mmap_output__fail(output, data->file.path, -errno);
		return output->error;
	}

	err = mmap_output__open_file(output, &data->file);
	for (int i = 0; !err && i < data->dir.nr; i++)
		err = mmap_output__open_file(output, &data->dir.files[i]);
	return err;
}

static void mmap_output__close_file(struct mmap_output *output, struct perf_data_file *file,
				    u64 size)
{
	int err = mmap_file__close(file, size);

	if (err)
		mmap_output__fail(output, file->path, err);
}

static bool mmap_output__is_open(const struct mmap_output *output)
{
	return output->session && output->session->data->file.mapped;
}

void mmap_output__stop(struct mmap_output *output)
{
	struct perf_session *session = output->session;

	if (!mmap_output__is_open(output))
		return;

	for (int i = 0; i < session->data->dir.nr; i++) {
		struct perf_data_file *file = &session->data->dir.files[i];

		if (file->mapped)
			mmap_output__close_file(output, file, mmap_file__stop(file));
	}
	session->header.data_size = mmap_file__stop(&session->data->file) -
				    session->header.data_offset;

	/* It may list data that was discarded, and readers can do without. */
	if (output->error)
		auxtrace_index__free(&session->auxtrace_index);
}

static int note_section_end(struct perf_file_section *section,
			    struct perf_header *header __maybe_unused, int feature __maybe_unused,
			    int fd __maybe_unused, void *arg)
{
	u64 *end = arg;

	*end = max(*end, section->offset + section->size);
	return 0;
}

/* perf leaves out, without a word, any feature that it fails to write. */
static int mmap_output__write_header(struct mmap_output *output)
{
	struct perf_session *session = output->session;
	int feature;

	errno = 0;
	if (perf_session__write_header(session, session->evlist, session->data->file.fd,
				       /*at_exit=*/true))
		return -errno ?: -EIO;
	for_each_set_bit(feature, output->described, HEADER_FEAT_BITS) {
		if (!perf_header__has_feat(&session->header, feature))
			return -ENOSPC;
	}
	return 0;
}

bool mmap_output__finish(struct mmap_output *output)
{
	struct perf_data_file *file;
	struct perf_header *header;
	u64 end;
	int err;

	if (!mmap_output__is_open(output))
		return false;
	file = &output->session->data->file;
	header = &output->session->header;
	end = header->data_offset + header->data_size;

	err = mmap_output__write_header(output);
	if (err == -ENOSPC || err == -EDQUOT || err == -EFBIG) {
		/* Settle for the features that room was kept for, and free the rest of it. */
		memcpy(header->adds_features, output->described, sizeof(header->adds_features));
		err = ftruncate(file->fd, end + output->description_bytes) ? -errno :
		      mmap_output__write_header(output);
	}
	if (err) {
		mmap_output__fail(output, file->path, err);
		/* With its description, it reads as a recording that was cut short. */
		end = lseek(file->fd, 0, SEEK_END);
	} else {
		perf_header__process_sections(header, file->fd, &end, note_section_end);
	}
	mmap_output__close_file(output, file, end);
	return true;
}

/* A recording that ended in an error is finished too, less its build ids. */
void mmap_output__exit(struct mmap_output *output)
{
	mmap_output__stop(output);
	mmap_output__finish(output);
	zfree(&output->description);
	output->session = NULL;
}
