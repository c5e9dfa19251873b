# @package _global_
# Follows dann and the other method in an x-DANN. The paper fixes these at DANN's best values.
search:
  optimizer: null
  label: null
  dann: null
