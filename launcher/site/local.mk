site_libs += $(SODIUM_LIBS)
AM_CPPFLAGS += -DSYSCONFDIR='"$(sysconfdir)"'

libmuster_a_SOURCES += \
	base/seal.c base/seal.h \
	launcher/site/approach.c launcher/site/approach.h \
	launcher/site/charter.c launcher/site/charter.h \
	launcher/site/credential.c launcher/site/credential.h \
	launcher/site/custody.c launcher/site/custody.h \
	launcher/site/estate.c launcher/site/estate.h \
	launcher/site/handshake.c launcher/site/handshake.h \
	launcher/site/protocol.h \
	launcher/site/suites.c launcher/site/suites.h \
	launcher/site/uplink.c launcher/site/uplink.h \
	launcher/site/warden/orders.c launcher/site/warden/orders.h \
	launcher/tree/knock.c launcher/tree/knock.h \
	launcher/usage/cgroup.h

bin_PROGRAMS += muster-warden
muster_warden_SOURCES = \
	launcher/site/warden/enclosure.c launcher/site/warden/enclosure.h \
	launcher/site/warden/guard.c launcher/site/warden/guard.h \
	launcher/site/warden/identity.c launcher/site/warden/identity.h \
	launcher/site/warden/main.c \
	launcher/site/warden/privacy.c launcher/site/warden/privacy.h
muster_warden_LDADD = $(muster_LDADD)

unitdir = $(prefix)/lib/systemd/system
unit_DATA = launcher/site/systemd/musterd@.service launcher/site/systemd/muster-node@.service
$(unit_DATA): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	sed -e 's|[@]bindir@|$(bindir)|g' -e 's|[@]sysconfdir@|$(sysconfdir)|g' $< >$@
MOSTLYCLEANFILES += $(unit_DATA)

dist_man_MANS += man/musterd.8 man/muster-cluster.ini.5

unit_tests += tests/unit/charter_test tests/unit/seal_test
more_tests += tests/cluster_guide.bats tests/cluster_trust.bats
EXTRA_DIST += $(unit_DATA:=.in) tests/site.bash
