repo:
  namespace: perfsuite_rs
