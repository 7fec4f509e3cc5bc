// No RV32 CPU converts int64 to float by itself, and one without F doesn't multiply floats either.
func.func @f(%x: tensor<64xi64>, %y: tensor<64xf32>) -> tensor<64xf32> {
  %a = arith.sitofp %x : tensor<64xi64> to tensor<64xf32>
  %b = arith.mulf %a, %y : tensor<64xf32>
  return %b : tensor<64xf32>
}
