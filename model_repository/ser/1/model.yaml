format: 1
weights:
  file: model.onnx
  sha256: ad860d2112c8fdc735020c58fc6079ccc7e66cea11c581e92ce795e6c68357fa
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
      entity_f1: 0.8692
      link_f1: 0.747
      labels:
        answer: 0.8677
        header: 0.7018
        question: 0.8896
      baseline:
        entity_f1: 0.3547
        link_f1: 0.3092
    images:
      pages: 22
      entity_f1: 0.7277
      link_f1: 0.5724
      labels:
        answer: 0.7174
        header: 0.656
        question: 0.7454
      baseline:
        entity_f1: 0.3393
        link_f1: 0.2492
  entities.jsonl:
    given_text:
      pages: 22
      entity_f1: 0.9238
      link_f1: 0.8415
      labels:
        answer: 0.929
        header: 0.8286
        question: 0.9237
      baseline:
        entity_f1: 0.208
        link_f1: 0.1841
    images:
      pages: 2
      entity_f1: 0.5263
      link_f1: 0.2947
      labels:
        answer: 0.7629
        header: 1.0
        question: 0.283
      baseline:
        entity_f1: 0.046
        link_f1: 0.0488
