# shellcheck shell=bash disable=SC2034
# The programs of programs.sh. Each is named after its Debian source package.

TUNING=(lua5.4 zlib libyaml wayland jansson tinyobjloader)
HELD_OUT=(expat bzip2 libjsoncpp)

# recipe PROGRAM: sets `inputs` (for the compiler), `helpers` (sources that get no debug info, and so
# are not judged) and `arguments` (for the run). It is called in the package's folder.
recipe() {
    local expat=(-DHAVE_GETRANDOM -DXML_DTD -DXML_NS -DXML_GE=1 -DXML_CONTEXT_BYTES=1024
        -DBYTEORDER=__BYTE_ORDER__ -I../expat/expat/lib ../expat/expat/lib/xml{parse,role,tok}.c)
    local here=${BASH_SOURCE[0]%/*} file
    helpers=()
    case $1 in
    lua5.4)
        inputs=(-DLUA_USE_POSIX '-DDEB_HOST_MULTIARCH=""' '-Dluai_makeseed(L)=1')
        for file in src/*.c; do [[ $file == src/luac.c ]] || inputs+=("$file"); done
        arguments=("$here/workload.lua")
        ;;
    zlib)
        inputs=(-DHAVE_UNISTD_H -I. ./*.c test/example.c)
        arguments=(example.gz)
        ;;
    libyaml)
        inputs=(-DYAML_VERSION_{MAJOR,MINOR,PATCH}"=0" '-DYAML_VERSION_STRING=""' -Iinclude src/*.c
            tests/run-dumper.c)
        arguments=("$PWD"/examples/*.yaml)
        ;;
    wayland)
        inputs=(-D_GNU_SOURCE -DHAVE_STRNDUP '-DWAYLAND_VERSION=""' -I../expat/expat/lib src/scanner.c
            src/wayland-util.c)
        helpers=("${expat[@]}")
        arguments=(client-header "$PWD/protocol/wayland.xml" /dev/null)
        ;;
    jansson)
        inputs=(-DHAVE_STDINT_H -DHAVE_UNISTD_H -Isrc src/*.c test/suites/api/test_object.c)
        arguments=()
        ;;
    tinyobjloader)
        inputs=(loader_example.cc)
        arguments=("$PWD/models/cornell_box_multimaterial.obj" "$PWD/models/")
        ;;
    expat)
        inputs=("${expat[@]}" expat/xmlwf/{xmlwf,xmlfile,codepage,unixfilemap}.c)
        arguments=(-n -m -d . "$PWD/expat/doc/xmlwf.xml")
        ;;
    bzip2)
        inputs=(-D_FILE_OFFSET_BITS=64 {blocksort,huffman,crctable,randtable,compress,decompress,bzlib,dlltest}.c)
        arguments=(-1 compress.c compress.bz2)
        copied=compress.c # it takes an absolute path for an option
        ;;
    libjsoncpp)
        inputs=(-Iinclude src/lib_json/*.cpp src/jsontestrunner/main.cpp)
        arguments=(legacy_test_complex_01.json)
        copied=test/data/legacy_test_complex_01.json # it writes its results beside its input
        ;;
    *) return 1 ;;
    esac
}
