format: 1
weights:
  file: model.onnx
  sha256: 2978a547b4a2d16f4456eaf0afed5bba268abadaa6e9919e0140b3db4171aba6
sys:
  model: sys
training:
  seed: 0
  pages: 254
  held_out: 44
  labels:
  - other
  - answer
  - header
  - question
scores:
  forms:
    given_text:
      pages: 22
      pairs: 481
      entity_f1: 0.8758
      link_f1: 0.7386
      labels:
        answer: 0.875
        header: 0.7321
        question: 0.8924
      baseline:
        entity_f1: 0.3547
        link_f1: 0.3092
    images:
      pages: 22
      pairs: 481
      entity_f1: 0.7259
      link_f1: 0.5326
      labels:
        answer: 0.7191
        header: 0.6032
        question: 0.7477
      baseline:
        entity_f1: 0.3463
        link_f1: 0.2512
  entities.jsonl:
    given_text:
      pages: 22
      pairs: 640
      entity_f1: 0.9299
      link_f1: 0.8369
      labels:
        answer: 0.9364
        header: 0.8406
        question: 0.9276
      baseline:
        entity_f1: 0.208
        link_f1: 0.1841
    images:
      pages: 2
      pairs: 40
      entity_f1: 0.5359
      link_f1: 0.2667
      labels:
        answer: 0.7525
        header: 1.0
        question: 0.2941
      baseline:
        entity_f1: 0.046
        link_f1: 0.0488
