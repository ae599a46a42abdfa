# make                       the libraries and build/lua-profile
# make lib                   the libraries alone, which need no Lua
# make install PREFIX=DIR    the libraries, the headers and profdata.pc
# make header                include/profdata_api.h, after a change in src/

PREFIX ?= /usr/local
FEATURES ?=
PROFILE ?= small
CARGO ?= cargo
CFLAGS ?= -O2 -Wall -Wextra

TARGET := $(or $(CARGO_TARGET_DIR),../../target)/$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))
SHARED := libprofdata.$(if $(filter Darwin,$(shell uname)),dylib,so)
UNUSED := $(if $(filter Darwin,$(shell uname)),-dead_strip,--gc-sections)
SYSTEM_LIBS := -Wl,$(UNUSED) -lpthread -ldl -lm$(if $(findstring tracy,$(FEATURES)), -lstdc++)
# Leaves out the strategies of Zstandard's higher levels, which no save uses.
ZSTD_FLAGS := $(foreach name,GREEDY LAZY LAZY2 BTLAZY2 BTOPT BTULTRA,-DZSTD_EXCLUDE_$(name)_BLOCK_COMPRESSOR) \
	-DZSTD_NO_INLINE -DHUF_FORCE_DECOMPRESS_X1 -DZSTD_FORCE_DECOMPRESS_SEQUENCES_SHORT
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../../Cargo.toml)
# Lua's shared library is several percent slower than the static one, which the program lua has.
LUA_ARCHIVE = $(wildcard $(shell pkg-config --variable=libdir lua5.4)/liblua5.4.a)
LUA_LIBS = $(if $(LUA_ARCHIVE),-rdynamic $(LUA_ARCHIVE),$(shell pkg-config --libs lua5.4))

.PHONY: all lib install header clean

all: lib
	$(CC) $(CFLAGS) -Iinclude $$(pkg-config --cflags lua5.4) lua/*.c build/libprofdata.a \
		$(LUA_LIBS) $(SYSTEM_LIBS) -o build/lua-profile

lib:
	$(if $(filter small,$(PROFILE)),CFLAGS="$(ZSTD_FLAGS)") \
		$(CARGO) build -p profdata-c --lib --profile $(PROFILE) --features "$(FEATURES)"
	mkdir -p build
	cp $(TARGET)/libprofdata.a $(TARGET)/$(SHARED) build/

install: lib
	install -d $(DESTDIR)$(PREFIX)/include $(DESTDIR)$(PREFIX)/lib/pkgconfig
	install -m 644 include/*.h $(DESTDIR)$(PREFIX)/include
	install -m 644 build/libprofdata.a build/$(SHARED) $(DESTDIR)$(PREFIX)/lib
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|; s|@SYSTEM_LIBS@|$(SYSTEM_LIBS)|' \
		profdata.pc.in > $(DESTDIR)$(PREFIX)/lib/pkgconfig/profdata.pc

header:
	mkdir -p build
	$(CARGO) run --quiet --features header --example header > build/profdata_api.h
	mv build/profdata_api.h include/

clean:
	rm -rf build
