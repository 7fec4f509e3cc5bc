// Without an instruction for it, each operation calls a routine that IREE lacks, or whose 32-bit
// build is broken. The first calls fmaf.
func.func @f(%x: tensor<16xf32>, %y: tensor<16xf32>, %d: tensor<16xf64>)
    -> (tensor<16xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xf64>, tensor<16xf64>, tensor<16xf64>, tensor<16xf64>) {
  %tanh = math.tanh %x : tensor<16xf32>
  %larger = arith.maximumf %x, %y : tensor<16xf32>
  %even = math.roundeven %x : tensor<16xf32>
  %exp = math.exp %d : tensor<16xf64>
  %size = math.absf %d : tensor<16xf64>
  %log = math.log %size : tensor<16xf64>
  %floor = math.floor %d : tensor<16xf64>
  %round = math.round %d : tensor<16xf64>
  return %tanh, %larger, %even, %exp, %log, %floor, %round
      : tensor<16xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xf64>, tensor<16xf64>, tensor<16xf64>, tensor<16xf64>
}
