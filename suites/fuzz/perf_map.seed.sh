#!/bin/sh
# Lines in the styles of several runtimes.
set -eu
printf '7f0000001000 1c JS:*work /app.js:1:2\n0x7f0000001010 0x20 void Main()\r\n' >map
