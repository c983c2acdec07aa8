/* SPDX-License-Identifier: GPL-2.0 */
/* Parts that the daemon may be linked without. */
#include "persistent.h"
#pragma GCC diagnostic ignored "-Wredundant-decls"
#pragma GCC diagnostic ignored "-Waddress"
int persistent__request(struct persistent *persistent, int argc, const char *const *argv);
#pragma weak live_session__new
#pragma weak live_session__delete
#pragma weak live_session__source
#pragma weak live_session__start
#pragma weak live_session__fd
#pragma weak live_session__drain
#pragma weak live_session__sync
#pragma weak live_session__complete_ns
#pragma weak live_session__stats
#pragma weak live_session__watches
#pragma weak live_session__own_tid
#pragma weak live_session__ended
#pragma weak live_session__signal_command
#pragma weak live__now_ns
#pragma weak window_writer__open
#pragma weak window_writer__close
#pragma weak window_writer__sink
#pragma weak window_writer__tick
#pragma weak window_writer__publish
#pragma weak window_writer__stats
#pragma weak window__stats
#pragma weak window_reader__open
#pragma weak window_reader__source
#pragma weak persistent__new
#pragma weak persistent__close
#pragma weak persistent__fd
#pragma weak persistent__drain
#pragma weak persistent__request
#pragma weak dump__write
#pragma weak why__explain
#pragma weak sched_file__open
#define persistent__new(...) (persistent__new ? persistent__new(__VA_ARGS__) : 0)
#define persistent__close(p) (persistent__close ? persistent__close(p) : (void)0)
#define persistent__drain(p) (persistent__drain ? persistent__drain(p) : (void)0)
#define persistent__fd(p) (persistent__fd ? persistent__fd(p) : -1)
#define why__explain(...) (why__explain ? why__explain(__VA_ARGS__) : 0)
