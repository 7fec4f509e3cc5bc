// A dense layer with a tanh activation. Its weights are an input, which keeps this file small.
func.func @main(%x: tensor<16x64xf32>, %weights: tensor<64x32xf32>) -> tensor<16x32xf32> {
  %product = stablehlo.dot %x, %weights : (tensor<16x64xf32>, tensor<64x32xf32>) -> tensor<16x32xf32>
  %y = stablehlo.tanh %product : tensor<16x32xf32>
  return %y : tensor<16x32xf32>
}
