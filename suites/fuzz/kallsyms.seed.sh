#!/bin/bash
printf '%b\n' 'ffffffff81000000 T _text' 'ffffffff81000010 t f' 'ffffffff81000010 W alias' \
    'ffffffff81000020 D data' 'ffffffffc0000000 t in_module\t[m]' >list
