AC_INIT([paddock], [0.1.0])
AC_CONFIG_SRCDIR([src/paddock.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_SYS_LARGEFILE
AM_PROG_AR
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
LT_INIT
AM_CONDITIONAL([SHARED], [test "$enable_shared" = yes])
AM_CONDITIONAL([STATIC], [test "$enable_static" = yes])

dnl An older libcgroup can move the whole process when it is asked to move one thread.
AC_SUBST([LIBRARY_PACKAGES], ["inih numa libcgroup >= 2.0.2"])
PKG_CHECK_MODULES([LIBRARY], [$LIBRARY_PACKAGES])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([make check needs cmocka])])
PKG_CHECK_MODULES([SERVICE], [libmicrohttpd zlib], [service=yes], [service=no])
AM_CONDITIONAL([SERVICE], [test "$service" = yes])
PKG_CHECK_MODULES([ZLIB], [zlib], [zlib=yes], [zlib=no])
AM_CONDITIONAL([ZLIB], [test "$zlib" = yes])
PKG_CHECK_MODULES([LIBUV], [libuv], [libuv=yes], [libuv=no])
AM_CONDITIONAL([LIBUV], [test "$libuv" = yes])
PKG_INSTALLDIR

dnl A job's path crosses source files. Only gcc can turn the result back into an ordinary object
dnl for the static archive.
AC_ARG_ENABLE([lto],
    [AS_HELP_STRING([--disable-lto], [build sooner, without gcc's link-time optimisation])])
AS_IF([test "$enable_lto" != no], [AC_CHECK_DECL([__clang__], [enable_lto=no], [enable_lto=yes])])
AM_CONDITIONAL([LTO], [test "$enable_lto" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])

AC_CONFIG_FILES([Makefile paddock.pc:packaging/paddock.pc.in])
AC_OUTPUT
