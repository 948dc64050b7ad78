AC_PREREQ([2.69])
AC_INIT([Muster], [0.1.0], [], [muster])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([launcher/main.c])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_REQUIRE_AUX_FILE([tap-driver.sh])

AC_PROG_AWK
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE
PKG_PROG_PKG_CONFIG

dnl MUSTER_MISSING(what, Debian's package, Fedora's package)
AC_DEFUN([MUSTER_MISSING],
  [AC_MSG_ERROR([$1 is missing; install $2 (Debian, Ubuntu) or $3 (Fedora, RHEL)])])

PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1], [],
  [MUSTER_MISSING([hwloc 2.1 or later], [libhwloc-dev], [hwloc-devel])])
PKG_CHECK_MODULES([PMIX], [pmix >= 4.2], [],
  [MUSTER_MISSING([OpenPMIx 4.2 or later], [libpmix-dev], [pmix-devel])])
PKG_CHECK_VAR([PMIX_LIBDIR], [pmix], [libdir])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.14], [],
  [MUSTER_MISSING([Jansson 2.14 or later], [libjansson-dev], [jansson-devel])])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.35], [],
  [MUSTER_MISSING([SQLite 3.35 or later], [libsqlite3-dev], [sqlite-devel])])
PKG_CHECK_MODULES([INIH], [inih], [], [MUSTER_MISSING([inih], [libinih-dev], [inih-devel])])
AC_CHECK_HEADER([ev.h], [], [MUSTER_MISSING([libev], [libev-dev], [libev-devel])])
AC_CHECK_LIB([ev], [ev_run], [:], [MUSTER_MISSING([libev], [libev-dev], [libev-devel])])

dnl Each shared library adds 2 or 3% to a launch on every node, so the small ones come from archives.
AC_ARG_ENABLE([archives],
  [AS_HELP_STRING([--disable-archives], [link libev and Jansson as shared libraries])])
AS_IF([test "$enable_archives" != no],
  [AC_CHECK_LIB([:libjansson.a], [json_object], [JANSSON_LIBS=-l:libjansson.a])
   AC_CHECK_LIB([:libev.a], [ev_run], [EV_LIBS='-l:libev.a -lm'], [], [-lm])])
dnl The shared libev also exports libevent's names, which libpmix must not get: libevent goes first.
AS_IF([test -z "$EV_LIBS"],
  [AC_CHECK_LIB([event_core], [event_add], [:],
     [MUSTER_MISSING([libevent], [libevent-dev], [libevent-devel])])
   EV_LIBS='-Wl,--push-state,--no-as-needed -levent_core -Wl,--pop-state -lev'])
AC_SUBST([EV_LIBS])
dnl libibverbs is not linked: Muster loads it where there is an adapter to ask.
AC_CHECK_HEADER([infiniband/verbs.h], [],
  [MUSTER_MISSING([libibverbs], [libibverbs-dev], [rdma-core-devel])])
AC_CHECK_FUNC([sigabbrev_np], [], [AC_MSG_ERROR([Muster needs Linux with glibc 2.32 or later])])
AC_SEARCH_LIBS([openpty], [util])
AC_SEARCH_LIBS([dladdr], [dl])

PKG_CHECK_MODULES([SODIUM], [libsodium >= 1.0.18], [],
  [MUSTER_MISSING([libsodium], [libsodium-dev], [libsodium-devel])])
AS_IF([test "$enable_archives" != no],
  [AC_CHECK_LIB([:libsodium.a], [sodium_init], [SODIUM_LIBS=-l:libsodium.a])])

dnl MUSTER_OPTIONAL(name, NAME, header, what it is for, Debian's package, Fedora's package)
dnl Muster loads such a library when it is used, and says so where it was built without.
AC_DEFUN([MUSTER_OPTIONAL],
  [AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out $4])])
   AS_IF([test "$with_$1" != no],
     [AC_CHECK_HEADER([$3], [AC_DEFINE([HAVE_$2], [1], [Whether to build $4.])],
        [AS_IF([test "$with_$1" = yes], [MUSTER_MISSING([$1], [$5], [$6])])
         left_out="$left_out
  $4: install $5 (Debian, Ubuntu) or $6 (Fedora, RHEL)"])])])

PKG_CHECK_MODULES([LIBPQ], [libpq], [CPPFLAGS="$CPPFLAGS `echo $LIBPQ_CFLAGS | sed 's/-I/-isystem /g'`"], [:])
MUSTER_OPTIONAL([libdw], [LIBDW], [elfutils/libdwfl.h], [stack traces], [libdw-dev], [elfutils-devel])
MUSTER_OPTIONAL([ncurses], [NCURSES], [curses.h], [the live view of top], [libncurses-dev], [ncurses-devel])
MUSTER_OPTIONAL([munge], [MUNGE], [munge.h], [clusters for many users], [libmunge-dev], [munge-devel])
MUSTER_OPTIONAL([libpq], [LIBPQ], [libpq-fe.h], [the central database], [libpq-dev], [libpq-devel])

dnl Other projects' headers are not held to this one's warnings.
DEPENDENCY_CFLAGS=`echo " $HWLOC_CFLAGS $PMIX_CFLAGS $JANSSON_CFLAGS" | sed 's/ -I/ -isystem /g'`
AC_SUBST([DEPENDENCY_CFLAGS])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([quick-check],
  [AS_HELP_STRING([--enable-quick-check], [let `make check' run only a few tests, as for a package])])
AM_CONDITIONAL([QUICK_CHECK], [test "$enable_quick_check" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AS_IF([test -n "$left_out"], [AC_MSG_WARN([Muster is built without$left_out])])
