format: 1
task: structure
# The newest version that loads is served. For another choice, add one of:
#   version_policy: {all: {}}
#   version_policy: {specific: {versions: [1]}}
