# SPDX-License-Identifier: GPL-2.0
# The targets are in tools/perf/Makefile.perf; `make help` lists them.
include $(dir $(lastword $(MAKEFILE_LIST)))tools/perf/Makefile.perf
