AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -DPMIX_LIBDIR='"$(PMIX_LIBDIR)"' $(DEPENDENCY_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -fno-strict-aliasing -Wall -Wextra -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
# A new process shares this one's memory for a moment, and must not run the lazy linker in it.
AM_LDFLAGS = -Wl,-z,now
LDADD = libmuster.a $(HWLOC_LIBS) $(JANSSON_LIBS) $(EV_LIBS) $(site_libs) $(TEST_LIBS)

ARFLAGS = cr

bin_PROGRAMS = muster
muster_SOURCES = launcher/main.c
muster_LDADD = libmuster.a $(HWLOC_LIBS) $(JANSSON_LIBS) $(EV_LIBS) $(site_libs)

# Each folder's local.mk adds to these.
noinst_LIBRARIES = libmuster.a
libmuster_a_SOURCES =
unit_tests =
EXTRA_PROGRAMS =
more_tests =
CLEANFILES =
site_libs =
dist_man_MANS = man/muster.1
EXTRA_DIST = .clang-format .clang-tidy autogen.sh CHANGELOG.md LICENSE README.md debian docs examples \
	scripts

AM_DISTCHECK_CONFIGURE_FLAGS = --enable-quick-check

include base/local.mk
include topo/local.mk
include rdma/local.mk
include alloc/local.mk
include pmix-server/local.mk
include launcher/local.mk
include launcher/usage/local.mk
include launcher/pool/local.mk
include launcher/pool/commands/local.mk
include launcher/node/local.mk
include launcher/farm/local.mk
include launcher/dialect/local.mk
include launcher/dialect/mpirun/local.mk
include launcher/dialect/poe/local.mk
include launcher/dialect/slurm/local.mk
include launcher/dialect/slurm/queries/local.mk
include launcher/doctor/local.mk
include launcher/inspect/local.mk
include pool/schedule/local.mk
include pool/local.mk
include pool/central/local.mk
include launcher/site/local.mk
include completion/local.mk
include bench/local.mk
include tests/unit/local.mk
include tests/local.mk
