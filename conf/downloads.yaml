# Where `shiftlab data download` gets each dataset. No training config includes this file, so a
# changed link changes no run's hash. The links and checksums come from other projects' code and
# are untested.
#
# Each part becomes one folder under the root. Its archives are unpacked into that folder, its
# .csv files go into it, and its .txt files beside it. A part without domains holds lists that the
# later parts are read with. A file's URLs are tried in turn.

mnistm:
  terms: MNIST is usually given as CC BY-SA 3.0; MNIST-M also derives from BSDS500
  parts:
    - folder: MNIST/raw
      domains: [mnist]
      files: &mnist_files
        - name: train-images-idx3-ubyte.gz
          urls: [https://ossci-datasets.s3.amazonaws.com/mnist/train-images-idx3-ubyte.gz]
          md5: f68b3c2dcbeaaa9fbdd348bbdeb94873
        - name: train-labels-idx1-ubyte.gz
          urls: [https://ossci-datasets.s3.amazonaws.com/mnist/train-labels-idx1-ubyte.gz]
          md5: d53e105ee54ea40749a09fcbcd1e9432
        - name: t10k-images-idx3-ubyte.gz
          urls: [https://ossci-datasets.s3.amazonaws.com/mnist/t10k-images-idx3-ubyte.gz]
          md5: 9fb629c4189551a2d022fa330f9573f3
        - name: t10k-labels-idx1-ubyte.gz
          urls: [https://ossci-datasets.s3.amazonaws.com/mnist/t10k-labels-idx1-ubyte.gz]
          md5: ec29112dd5afa0611ce80d1b7f02629c
    - folder: mnist_m
      domains: [mnistm]
      files:
        - name: mnist_m.tar.gz
          urls: [https://cornell.box.com/shared/static/jado7quprg6hzzdubvwzh9umr75damwi]
          md5: 859df31c91afe82e80e5012ba928f279

cmnist:
  terms: MNIST is usually given as CC BY-SA 3.0
  parts:
    - folder: MNIST/raw
      domains: [plus90, plus80, minus90]
      files: *mnist_files # also the test files, so that this copy serves mnistm

# The lists are a part of their own, so that they can join images that came from elsewhere.
celeba_blond:
  terms: non-commercial research only, and no redistribution
  parts:
    - folder: celeba/blond_split
      domains: []
      files:
        - name: tr_env1.csv
          urls: [https://raw.githubusercontent.com/m-Just/OoD-Bench/0c34a793a4c074642a31d0e89d78474674358e8b/data/celeba/blond_split/tr_env1.csv]
          md5: 4887a06c387f652f4300038a89df439f
        - name: tr_env2.csv
          urls: [https://raw.githubusercontent.com/m-Just/OoD-Bench/0c34a793a4c074642a31d0e89d78474674358e8b/data/celeba/blond_split/tr_env2.csv]
          md5: d39712cc4da20ca076b3a4e79b481ac6
        - name: te_env.csv
          urls: [https://raw.githubusercontent.com/m-Just/OoD-Bench/0c34a793a4c074642a31d0e89d78474674358e8b/data/celeba/blond_split/te_env.csv]
          md5: c9d1fb1a70b2598a177cb328007ba2ea
    - folder: celeba/img_align_celeba
      domains: [train1, train2, test]
      files:
        - name: list_attr_celeba.txt
          urls: ["https://drive.google.com/uc?id=0B7EVK8r0v71pblRyaVFSWGxPY0U"]
          md5: 75e246fa4810816ffd6ee81facbd244c
        - name: img_align_celeba.zip
          urls: ["https://drive.google.com/uc?id=0B7EVK8r0v71pZjFTYXZWM3FlRnM"]
          md5: 00d2c5bc6d35e252742224ab0c1e8fcb

office31:
  parts:
    - folder: office31
      domains: [amazon, dslr, webcam]
      files:
        - name: office31.tar.gz
          urls: [https://cornell.box.com/shared/static/3v2ftdkdhpz1lbbr4uhu0135w7m79p7q]
          md5: 89818e596f3cdda1d56da0f077435faa

officehome:
  terms: non-commercial research and education only
  parts:
    - folder: officehome
      domains: [art, clipart, product, real_world]
      files:
        - name: officehome_resized.tar.gz
          urls: [https://cornell.box.com/shared/static/xwsbubtcr8flqfuds5f6okqbr3z0w82t]
          md5: 52d6039512434aa561d66de9c10828c3

pacs:
  parts:
    - folder: PACS
      domains: [art_painting, cartoon, photo, sketch]
      files:
        - name: PACS.zip
          urls:
            - https://drive.google.com/uc?id=1JFr8f805nMUelQWWmfnJR3y4_SYoN5Pd # DomainBed's
            - https://drive.google.com/uc?id=1m4X4fROCCXMO0lRLrr6Zz9Vb3974NWhE # Dassl's

# Only the groundtruth/ archives of clipart and painting match their lists.
domainnet:
  terms: non-commercial research and education only
  parts:
    - folder: domainnet/clipart
      domains: [clipart]
      files:
        - name: clipart_train.txt
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/groundtruth/txt/clipart_train.txt]
        - name: clipart_test.txt
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/groundtruth/txt/clipart_test.txt]
        - name: clipart.zip
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/groundtruth/clipart.zip]
          md5: cd0d8f2d77a4e181449b78ed62bccf1e
    - folder: domainnet/infograph
      domains: [infograph]
      files:
        - name: infograph_train.txt
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/txt/infograph_train.txt]
        - name: infograph_test.txt
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/txt/infograph_test.txt]
        - name: infograph.zip
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/infograph.zip]
          md5: 720380b86f9e6ab4805bb38b6bd135f8
    - folder: domainnet/painting
      domains: [painting]
      files:
        - name: painting_train.txt
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/groundtruth/txt/painting_train.txt]
        - name: painting_test.txt
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/groundtruth/txt/painting_test.txt]
        - name: painting.zip
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/groundtruth/painting.zip]
          md5: 1ae32cdb4f98fe7ab5eb0a351768abfd
    - folder: domainnet/quickdraw
      domains: [quickdraw]
      files:
        - name: quickdraw_train.txt
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/txt/quickdraw_train.txt]
        - name: quickdraw_test.txt
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/txt/quickdraw_test.txt]
        - name: quickdraw.zip
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/quickdraw.zip]
          md5: bdc1b6f09f277da1a263389efe0c7a66
    - folder: domainnet/real
      domains: [real]
      files:
        - name: real_train.txt
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/txt/real_train.txt]
        - name: real_test.txt
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/txt/real_test.txt]
        - name: real.zip
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/real.zip]
          md5: dcc47055e8935767784b7162e7c7cca6
    - folder: domainnet/sketch
      domains: [sketch]
      files:
        - name: sketch_train.txt
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/txt/sketch_train.txt]
        - name: sketch_test.txt
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/txt/sketch_test.txt]
        - name: sketch.zip
          urls: [http://csr.bu.edu/ftp/visda/2019/multi-source/sketch.zip]
          md5: 658d8009644040ff7ce30bb2e820850f
