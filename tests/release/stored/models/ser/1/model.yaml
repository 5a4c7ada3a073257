format: 1
weights:
  file: model.onnx
  sha256: 160d0af97b5f2495d6741598ae71109da5ad272a94295f343cf8fe125f4c9cba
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
      entity_f1: 0.87
      link_f1: 0.7383
      labels:
        answer: 0.8764
        header: 0.7193
        question: 0.8818
      baseline:
        entity_f1: 0.3547
        link_f1: 0.3092
    images:
      pages: 22
      pairs: 481
      entity_f1: 0.7164
      link_f1: 0.5193
      labels:
        answer: 0.7124
        header: 0.637
        question: 0.7308
      baseline:
        entity_f1: 0.3445
        link_f1: 0.2508
  entities.jsonl:
    given_text:
      pages: 22
      pairs: 640
      entity_f1: 0.9273
      link_f1: 0.847
      labels:
        answer: 0.9342
        header: 0.8406
        question: 0.9244
      baseline:
        entity_f1: 0.208
        link_f1: 0.1841
    images:
      pages: 2
      pairs: 40
      entity_f1: 0.555
      link_f1: 0.3366
      labels:
        answer: 0.7677
        header: 1.0
        question: 0.3269
      baseline:
        entity_f1: 0.046
        link_f1: 0.0488
