AC_INIT([paddock], [0.1.0])
AC_CONFIG_SRCDIR([src/paddock.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT

PKG_CHECK_MODULES([LIBRARY], [inih numa libcgroup])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([make check needs cmocka])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
