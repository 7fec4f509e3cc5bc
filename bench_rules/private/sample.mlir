// Compiled with a platform's flags alone, to learn which extensions LLVM takes them to mean.
func.func @sample(%x: tensor<1xi32>) -> tensor<1xi32> {
  %y = arith.addi %x, %x : tensor<1xi32>
  return %y : tensor<1xi32>
}
