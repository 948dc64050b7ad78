musterd_SOURCES += \
	pool/central/audit.c pool/central/audit.h \
	pool/central/central.c pool/central/central.h \
	pool/central/clerk.c pool/central/clerk.h \
	pool/central/desk.c pool/central/desk.h \
	pool/central/figures.c pool/central/figures.h \
	pool/central/metrics.c pool/central/metrics.h \
	pool/central/postgres.c pool/central/postgres.h \
	pool/central/report.c pool/central/report.h \
	pool/central/tables.c pool/central/tables.h

EXTRA_PROGRAMS += tests/programs/pool_ask
check_DATA += tests/programs/pool_ask
CLEANFILES += tests/programs/pool_ask

more_tests += tests/pool_database.bats tests/pool_users.bats

EXTRA_DIST += docs/database.md tests/database.bash tests/pool_site.bash
