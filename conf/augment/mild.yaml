# whole_image, with fewer images shrunk. It suits a short training.
defaults: [whole_image, _self_]

name: mild
transform:
  shrunk: 0.3
