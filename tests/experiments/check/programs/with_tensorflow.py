"""Programs as students write them. A docstring gives the code of a planted bug."""

import keras
import tensorflow as tf

_logits = tf.nn.sigmoid_cross_entropy_with_logits


def _train(X, y, lr, steps, loss, l2=0.0):
    X, y = tf.constant(X, tf.float32), tf.constant(y, tf.float32)
    w, b = tf.Variable(tf.random.normal([X.shape[1]], stddev=0.1)), tf.Variable(0.0)
    for _ in range(steps):
        with tf.GradientTape() as tape:
            value = loss(y, tf.linalg.matvec(X, w) + b) + l2 * tf.nn.l2_loss(w)
        dw, db = tape.gradient(value, [w, b])
        w.assign_sub(lr * dw)
        b.assign_sub(lr * db)
    return w, b


def tape(X, y, learning_rate, training_steps):
    return _train(
        X, y, learning_rate, training_steps, lambda t, z: tf.reduce_mean(_logits(t, z)), 0.05
    )


def keras_layer(X, y, lr, epochs):
    layer = keras.layers.Dense(1, activation="sigmoid")
    optimizer, loss = keras.optimizers.SGD(lr), keras.losses.BinaryCrossentropy()
    layer.build(X.shape)
    for _ in range(epochs):
        with tf.GradientTape() as tape:
            value = loss(y[:, None], layer(X))
        optimizer.apply(tape.gradient(value, layer.weights), layer.weights)
    return layer


def loss_not_reduced(X, y, lr, steps):
    """sum_for_mean"""
    return _train(X, y, lr, steps, _logits)


def sigmoid_before_logits_loss(X, y, lr, steps):
    """sigmoid_twice"""
    return _train(X, y, lr, steps, lambda t, z: tf.reduce_mean(_logits(t, tf.sigmoid(z))))


def mean_squared_error(X, y, lr, steps):
    """sigmoid_missing"""
    return _train(X, y, lr, steps, lambda t, z: tf.reduce_mean((z - t) ** 2))


def scores_given_to_keras_loss(X, y, lr, steps):
    """sigmoid_missing"""
    return _train(X, y, lr, steps, keras.losses.binary_crossentropy)


def session(X, y, lr, steps):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        w, b = tf.Variable(tf.random.normal([X.shape[1]])), tf.Variable(tf.random.normal([]))
        z = tf.linalg.matvec(X.astype("float32"), w) + b
        loss = tf.reduce_mean(_logits(y.astype("float32"), z))
        step = tf.compat.v1.train.GradientDescentOptimizer(lr).minimize(loss)
        session.run(tf.compat.v1.global_variables_initializer())
        for _ in range(steps):
            session.run(step)
        return tuple(session.run([w, b]))
