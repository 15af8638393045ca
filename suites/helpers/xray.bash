# shellcheck shell=bash
# Helpers for suites that test XRay. `load` this file after plumbline.bash.

# build_xray PROGRAM CLANG-OPTION...: builds fixtures/xray_log for this machine, with the runtime.
build_xray() {
    require clang
    [[ -f $(clang "-print-file-name=libclang_rt.xray-$(uname -m).a") ]] ||
        skip "clang's XRay runtime is not installed"
    clang -fxray-instrument -fxray-instruction-threshold=1 -pthread -o "$@" \
        -I "$PLUMBLINE_ROOT/fixtures/support" "$PLUMBLINE_ROOT/fixtures/xray_log/main.c"
}

# log_xray PROGRAM [ARGUMENT]: runs it, and leaves every call in ./xray.log.
log_xray() {
    XRAY_OPTIONS="patch_premain=true xray_mode=xray-basic" \
        XRAY_BASIC_OPTIONS=func_duration_threshold_us=0 "./$1" "${@:2}" 2>/dev/null || return
    mv xray-log.* xray.log
}
