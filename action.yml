name: plumbline check
description: Build and record your fixtures in a Debian container, and judge a profiler on them.
inputs:
  fixtures:
    description: Folders of the workspace that hold fixtures, with spaces between them.
    required: true
  arch:
    description: Architectures, with commas between them, or all.
    default: host
  languages:
    description: The languages to install compilers for, from c, go and rust.
    default: c
  arguments:
    description: More arguments for plumbline check, such as --profiler-cmd or --html.
    default: ''
  release:
    description: The release of Debian, 12 or 13. Debian 13 has to build its QEMU.
    default: '12'
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action"'
      env:
        INPUT_FIXTURES: ${{ inputs.fixtures }}
        INPUT_ARCH: ${{ inputs.arch }}
        INPUT_LANGUAGES: ${{ inputs.languages }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_RELEASE: ${{ inputs.release }}
